// Derives the name of a function from the code around it.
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
 * The name that a function or class gets when it is the child `key` of this node.
 * @param {Node} node
 * @param {string} key
 * @param {string | undefined} inherited The name that the node itself got from its parent.
 * @returns {string | undefined}
 */
function nameOfChild(node, key, inherited) {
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
      return [inherited, nameOf(node.key) ?? '<computed>'].filter(Boolean).join('.');
    case 'ClassDeclaration.body':
    case 'ClassExpression.body':
      return node.id?.name ?? inherited;
    case 'ExportDefaultDeclaration.declaration':
      return 'default';
    case 'ClassBody.body':
    case 'ParenthesizedExpression.expression':
      return inherited;
    case 'CallExpression.arguments':
      // esbuild wraps a function in such a call to keep its name.
      return node.callee.name === '__name' ? inherited : undefined;
    default:
      return undefined;
  }
}

/**
 * The first argument of a call if it is a string, such as the title of a test or a route's path.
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
