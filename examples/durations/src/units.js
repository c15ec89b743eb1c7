/** Seconds in each unit, largest first. */
module.exports = { UNITS: { h: 3600, m: 60, s: 1 } };
