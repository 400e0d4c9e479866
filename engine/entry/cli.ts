/** Reads input for a command of your own. */
export { readJson } from '../cli/input';
