const { relative } = require('node:path');

/** Ends a run by saying which tests were skipped and why. A skip that gives no reason fails the run. */
module.exports = class SkipReporter {
  constructor({ rootDir, testNamePattern }) {
    Object.assign(this, { rootDir, testNamePattern });
  }

  onRunComplete(_, { testResults: files }) {
    const byReason = new Map();
    for (const { testFilePath, testResults } of files) {
      for (const { status, ancestorTitles, fullName } of testResults) {
        if (status !== 'pending' && status !== 'todo') continue;
        const reason = ancestorTitles.find((title) => title.startsWith('Skipped: '));
        const file = relative(this.rootDir, testFilePath);
        if (reason) byReason.set(reason, [...(byReason.get(reason) ?? []), file]);
        else if (!this.testNamePattern) {
          this.error = new Error(`${file} skips "${fullName}" with no reason. Use test/support/conditions.ts.`);
          console.error(this.error.message);
        }
      }
    }
    for (const [reason, skipped] of byReason) {
      const counts = [...new Set(skipped)]
        .sort()
        .map((file) => `  ${file}: ${skipped.filter((f) => f === file).length}`);
      console.error(['', reason, ...counts].join('\n'));
    }
  }

  getLastError() {
    return this.error;
  }
};
