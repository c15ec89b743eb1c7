const { build } = require('../../scripts/build');

// Many tests drive the built CLI, so it must match the source.
module.exports = build;
