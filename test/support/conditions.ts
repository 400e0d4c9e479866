// The only way to skip a test here. `skip-reporter.js` prints the reasons.

/** Declares tests that run only if `condition` holds. `otherwise` is a sentence that says why they did not. */
export function onlyIf(condition, otherwise, declare) {
  if (condition) declare();
  else describe.skip(`Skipped: ${otherwise}`, declare);
}

/** Declares tests that need a program. In CI they fail without it. */
export const needing = (program, path, declare) =>
  onlyIf(path || process.env.CI === 'true', `${program} is not installed.`, declare);

/** Declares tests that only `npm run test:all` runs. Where you can, keep a feature's main path in `npm test`. */
export const exhaustively = (declare) =>
  onlyIf(
    process.env.TEST_ALL,
    'They are slow, most of them because they need Temporal. `npm run test:all` runs them.',
    declare,
  );

/** As `test.concurrent`, for a sweep that is slow on Temporal. */
export const furtherTest = (...declaration) => exhaustively(() => test.concurrent(...declaration));

/** As `test.concurrent.each`, for a table that is slow on Temporal. `npm test` runs only the `usual` rows. */
export const table =
  (usual, further) =>
  (...declaration) => {
    test.concurrent.each(usual)(...declaration);
    if (further.length > 0) exhaustively(() => test.concurrent.each(further)(...declaration));
  };
