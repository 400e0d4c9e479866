// One migration in several files, by subject. Its functions call each other, so they must all arrive together.
import attempts from './attempts';
import decisions from './decisions';
import direct from './direct';
import endings from './endings';
import ledger from './ledger';
import locks from './locks';
import receivers from './receivers';
import stepQueues from './step-queues';

export default [ledger, decisions, attempts, endings, locks, receivers, direct, stepQueues].join('');
