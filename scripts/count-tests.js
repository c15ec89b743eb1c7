// Prints CI's last line, from the result files of jest's runs. Its exit code is 1 if anything failed.
const fs = require('node:fs');

function countsIn(file) {
  let result;
  try {
    result = JSON.parse(fs.readFileSync(file, 'utf8'));
  } catch (error) {
    console.error(`A run of jest left no results, which counts as a failure: ${error.message}`);
    return { passed: 0, failed: 1, skipped: 0 };
  }
  const failed = result.numFailedTests + result.numRuntimeErrorTestSuites;
  return {
    passed: result.numPassedTests,
    // A run can fail with no failed test, as one that is interrupted does.
    failed: Math.max(failed, result.success && !result.wasInterrupted ? 0 : 1),
    skipped: result.numPendingTests + result.numTodoTests,
  };
}

const counts = process.argv.slice(2).map(countsIn);
const total = (kind) => counts.reduce((sum, each) => sum + each[kind], 0);
console.log(['passed', 'failed', 'skipped'].map((kind) => `${total(kind)} ${kind}`).join(', '));
process.exitCode = total('failed') > 0 ? 1 : 0;
