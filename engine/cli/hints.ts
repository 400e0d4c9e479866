// A printed command must reach the same ledger, through the same converter, as the command that printed it.
import { resolve } from 'node:path';
import { StepkeyError } from '../core/errors';
import { quoted } from '../core/remedy';
import type { Project } from './project';

/** A command that the engine wrote: a whole line, or the end of a message. */
const COMMAND = /(?:^|: )(?:npx )?stepkey [a-z]+(?: .*)?$/;

/** Adds what the command in `text` lacks. Text that holds none stays as it is. */
export function withFlagsIn(text: string, { flags, settings }: Project): string {
  const command = COMMAND.exec(text)?.[0];
  if (!command) return text;
  const schema = settings.schema ?? (process.env.STEPKEY_SCHEMA || 'stepkey');
  // Even the default is named if a flag named it, since the config or the environment could name another.
  const lacksSchema = !command.includes(' --schema ') && (schema !== 'stepkey' || flags.schema !== undefined);
  const config = flags.config === undefined ? '' : ` --config ${quoted(resolve(flags.config))}`;
  return text + (lacksSchema ? ` --schema ${schema}` : '') + config;
}

export const showCommand = (workflowId: string, project: Project): string =>
  withFlagsIn(`npx stepkey show ${workflowId}`, project);

/** Completes the command that the engine's error ends with. */
export async function withHints<T>(project: Project, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof StepkeyError) error.message = withFlagsIn(error.message, project);
    throw error;
  }
}
