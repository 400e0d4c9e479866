import { restore, type Stored } from '../core/json';
import { failure } from '../core/outcome';
import type { Tried } from '../core/protocol';
import { parse } from '../core/schema';
import { messageOf } from '../core/text';
import type { Code } from '../model/code';
import type { CompiledStep } from './compile';
import { backoffMs } from '../model/rules';
import { traced } from './tracing';
import { classify, invokeBriefly } from './user-code';
import { keepOutput, readOutput } from './values';
import type { Verdict } from './verdict';

/** One turn of a `read` step. It changes nothing, so it has no row: its caller carries `tried` from turn to turn. */
export async function read(
  step: CompiledStep,
  code: Code<'read'>,
  call: { sagaId: string; key: string; scope: string; input: Stored; tried: Tried | undefined },
): Promise<Verdict> {
  const { sagaId, key, scope, tried } = call;
  const wait = (tried: Tried): Verdict => ({
    is: 'wait',
    key,
    ms: tried.nextAt - Date.now(),
    on: 'backoff',
    sent: true,
    tried,
  });
  if (tried && Date.now() < tried.nextAt) return wait(tried);
  const attempt = (tried?.times ?? 0) + 1;
  const fail = (code: string, message: string): Verdict => ({
    is: 'failed',
    key,
    failure: failure(code, message),
    isRead: true,
  });
  let argument: unknown;
  try {
    argument = parse(step.input, restore(call.input), `The input of ${step.name}`);
  } catch (error) {
    return fail('invalid_input', messageOf(error));
  }

  const services = step.services && (await step.services.get(scope, code.timeoutMs));
  const subject = { name: step.name, key, sagaId, sends: attempt };
  const result = await invokeBriefly(
    (signal) => traced('send', subject, () => code.run(argument, { key, scope, services, signal })),
    code.timeoutMs,
  );
  if ('value' in result) {
    const kept = keepOutput(step, result.value);
    return kept.unusable
      ? fail('invalid_output', kept.unusable)
      : { is: 'landed', key, output: readOutput(step, kept), sent: true, isRead: true };
  }
  const report = classify(result.error);
  if (report.is === 'rejected') return { is: 'failed', key, failure: report.failure, isRead: true };
  if (attempt >= code.retry.maximumAttempts) {
    return fail('retries_exhausted', `No answer in ${attempt} attempts. The last: ${messageOf(result.error)}`);
  }
  const asked = report.is === 'pending' ? 0 : (report.afterMs ?? 0);
  return wait({ times: attempt, nextAt: Date.now() + Math.max(backoffMs(code.retry, attempt), asked) });
}
