// What to call a function, by the code around it.
'use strict';

/** @typedef {import('./parser.cjs').Node} Node */

/**
 * @param {Node} node
 * @returns {string | undefined} `Cart.total` for `Cart.prototype.total`.
 */
function nameOf(node) {
  switch (node.type) {
    case 'Identifier':
      return node.name;
    case 'PrivateIdentifier':
      return `#${node.name}`;
    case 'Literal':
      return String(node.value);
    case 'MemberExpression': {
      const property = nameOf(node.property);
      const object = nameOf(node.object);
      if (property === 'prototype') return object;
      const isNamespace = !object || /^(exports|module|module\.exports|__\w+__)$/.test(object);
      return isNamespace ? property : `${object}.${property}`;
    }
    default:
      return undefined;
  }
}

/**
 * The name that a function or a class gets by being this child of the node.
 * @param {Node} node
 * @param {string} key
 * @param {string | undefined} own The name that the node got in the same way.
 * @returns {string | undefined}
 */
function nameOfChild(node, key, own) {
  switch (`${node.type}.${key}`) {
    case 'VariableDeclarator.init':
      return nameOf(node.id);
    case 'AssignmentExpression.right':
    case 'AssignmentPattern.right':
      return nameOf(node.left);
    case 'Property.value':
      return nameOf(node.key);
    case 'MethodDefinition.value':
    case 'PropertyDefinition.value':
      return [own, nameOf(node.key) ?? '<computed>'].filter(Boolean).join('.');
    case 'ClassDeclaration.body':
    case 'ClassExpression.body':
      return node.id?.name ?? own;
    case 'ExportDefaultDeclaration.declaration':
      return 'default';
    case 'ClassBody.body':
    case 'ParenthesizedExpression.expression':
      return own;
    case 'CallExpression.arguments':
      // esbuild wraps a function in such a call to keep its name.
      return node.callee.name === '__name' ? own : undefined;
    default:
      return undefined;
  }
}

/**
 * The text that a call begins with, such as the title of a test or the path of a route.
 * @param {Node} call
 * @returns {string | undefined}
 */
function titleOf(call) {
  const [first] = call.arguments;
  if (first?.type === 'TemplateLiteral') {
    return first.quasis.map((/** @type {Node} */ part) => part.value.raw).join('…');
  }
  return typeof first?.value === 'string' ? first.value : undefined;
}

module.exports = { nameOfChild, titleOf };
