// Disables c8's reports and thresholds when the code is instrumented or only some tests run. A
// missed threshold would otherwise stop the user's script.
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
