// Turns off type checking when missing imports are stubbed, because backported tests may use types
// and functions that the revision lacks.
'use strict';

const { afterLoading } = require('../loaders.cjs');
const { settings } = require('../settings.cjs');

function install() {
  if (!settings.stubsMissingImports) return;
  process.env.TS_NODE_TRANSPILE_ONLY = 'true';
  afterLoading(/\/ts-jest\/dist\/(legacy\/)?config\/config-set\.js$/, ({ exports }) => {
    if (exports.ConfigSet) exports.ConfigSet.prototype.raiseDiagnostics = () => {};
  });
}

module.exports = { install };
