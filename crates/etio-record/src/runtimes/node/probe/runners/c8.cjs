// Where the code has probes or only some tests run, c8's thresholds must not stop a script.
'use strict';

const { afterLoading } = require('../loaders.cjs');
const { settings } = require('../settings.cjs');

function install() {
  if (settings.keepsCoverage) return;
  afterLoading(/\/c8\/lib\/commands\/(check-coverage|report)\.js$/, ({ exports }) => {
    exports.handler = async () => {};
    exports.outputReport = async () => {};
  });
}

module.exports = { install };
