const { default: Sequencer } = require('@jest/test-sequencer');

const isQuick = ({ path }) => /\/test\/(core|model|simulators|http|once)\//.test(path);

/** With no timings from an earlier run, Jest takes the shortest file last, and it may be a slow one. Quick ones fill the end. */
module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => isQuick(a) - isQuick(b));
  }
};
