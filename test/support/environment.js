// Jest loads this once in each worker, outside the tests' sandbox, so what it holds lasts from file to file.
const { mkdtempSync } = require('node:fs');
const { TestEnvironment } = require('jest-environment-node');
const { CliHosts } = require('./cli-hosts');

let cliHosts;

module.exports = class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.cliHosts = cliHosts ??= new CliHosts(() =>
      mkdtempSync(`${process.env.TEST_RUN_DIR}/cli-host-`),
    );
  }
};
