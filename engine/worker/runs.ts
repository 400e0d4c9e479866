import type { History } from '../reconciler/history';
import type { ChildRuns } from '../runner/context';
import type { Workflows } from '../temporal/workflows';

/** What the checks ask of a saga's runs. */
export interface Runs extends ChildRuns {
  workflows: Pick<Workflows, 'state' | 'exchanges' | 'countAwaited' | 'wake'>;
  history: Pick<History, 'readmit'>;
}
