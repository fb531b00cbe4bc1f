// scripts/lint puts the directory with these two packages on NODE_PATH.
'use strict';

const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022, globals: globals.node },
    rules: { eqeqeq: 'error', 'max-len': ['error', 100], 'prefer-const': 'error' },
  },
];
