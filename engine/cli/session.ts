import type { Command } from 'commander';
import type { Sagas } from '../client/connect';
import { loadSteps, openProject, type Project } from './project';

type Use = (sagas: Sagas, project: Project) => Promise<void>;
/** `path` is the value of `--steps`. */
type Steps = { path: string | undefined };

export const withSagas = async (command: Command, use: Use, steps?: Steps): Promise<void> =>
  withSagasOf(await openProject(command), use, steps);

/**
 * Lends a client. It never migrates, so a mistyped schema is an error and not a new, empty ledger.
 * It has the steps only if `steps` is given, so that other commands work away from the project's code.
 */
export async function withSagasOf(project: Project, use: Use, steps?: Steps): Promise<void> {
  const options = { ...project.settings, steps: steps && (await loadSteps(project, steps.path)), migrate: false };
  const { connect } = await import('../client/connect.js');
  const { withConnection } = await import('../temporal/open.js');
  await withConnection(options, async (connection) => {
    const sagas = await connect({ ...options, connection });
    await use(sagas, project).finally(() => sagas.close());
  });
}
