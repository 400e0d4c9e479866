// Short programs that between them use every construct, and every kind of step and of undo.
import type { Call, SagaPlan } from './case';

type Sketch = Pick<SagaPlan, 'program' | 'locks' | 'hasDeadline' | 'reverse'> & { isOnce?: true };

const call = (id: number, step: string): Call => ({ do: 'call', id, step });
const abort = { do: 'abort' } as const;

export const PROGRAMS: Record<string, Sketch> = {
  once: { isOnce: true, program: [call(0, 'unkeyedLookup-none')] },
  order: {
    program: [call(0, 'transaction-transaction'), call(1, 'keyed-keyed'), call(2, 'unkeyed-irreversible')],
    hasDeadline: true,
  },
  rollback: { program: [call(0, 'unkeyedLookup-unkeyedLookup'), call(1, 'repeatable-unkeyed'), abort] },
  parallel: {
    program: [{ do: 'all', branches: [[call(0, 'keyedLookup-repeatable')], [call(1, 'unkeyed-transaction'), abort]] }],
  },
  fallback: {
    program: [
      {
        do: 'attempt',
        id: 0,
        body: [call(1, 'keyed-keyedLookup'), abort],
        fallback: [call(2, 'repeatableLookup-none')],
      },
    ],
  },
  race: {
    program: [
      {
        do: 'race',
        operands: [
          { do: 'wrap', by: 'then', operand: call(0, 'unkeyedLookup-repeatableLookup') },
          { do: 'any', operands: [call(1, 'keyed-keyed'), { do: 'timer', ms: 2000 }] },
        ],
      },
    ],
  },
  timeouts: {
    program: [
      { do: 'timeout', call: call(0, 'keyed-keyed'), ms: 2000 },
      { do: 'attempt', id: 1, timeoutMs: 1, body: [{ do: 'sleep', id: 2, ms: 2 }], fallback: [] },
    ],
  },
  undo: {
    program: [
      { do: 'try', body: [{ do: 'undo', call: call(0, 'transaction-unkeyed'), between: [] }], fallback: [] },
      { do: 'branch', id: 1, yes: [call(2, 'keyed-none')], no: [call(3, 'repeatable-none')] },
    ],
  },
  capture: {
    program: [
      { do: 'replace', call: call(0, 'keyed-keyed'), between: [], by: call(1, 'unkeyed-unkeyed-for-keyed-keyed') },
      abort,
    ],
  },
  waits: {
    program: [
      { do: 'approval', id: 0, answer: 'yes' },
      { do: 'listen', id: 1, sentAtMs: [0], isRepeated: true, tries: [{ by: 'wait', ms: 1 }] },
      {
        do: 'race',
        operands: [
          { do: 'event', id: 2 },
          { do: 'join', operands: [{ do: 'value' }, call(3, 'keyed-keyed')] },
        ],
      },
    ],
  },
  reversal: {
    program: [{ do: 'queue', calls: [call(0, 'limited-unkeyedLookup-keyedLookup')] }],
    locks: ['a'],
    reverse: 'all',
  },
  family: { program: [{ do: 'child', id: 0, body: [call(1, 'transaction-unkeyedLookup')] }, abort] },
  pivot: { program: [call(0, 'keyed-keyed'), { do: 'child', id: 1, body: [{ do: 'pivot' }] }] },
  overruled: { program: [{ do: 'child', id: 0, body: [{ do: 'pivot' }] }, abort] },
  pool: {
    program: [
      { do: 'pool', calls: [call(0, 'keyed-keyed'), call(1, 'unkeyed-unkeyed')] },
      { do: 'chain', call: call(2, 'repeatable-none'), next: call(3, 'transaction-none') },
    ],
  },
};
