import type { IncomingMessage, ServerResponse } from 'node:http';
import { InvalidInput } from '../../core/errors';
import { idempotency } from './middleware';
import type { IdempotencyOptions } from './requests';

/** The part of NestJS's `ExecutionContext` that is used, so that stepkey need not depend on it. */
interface ExecutionContext {
  switchToHttp(): { getRequest(): unknown; getResponse(): unknown };
}

/**
 * As `idempotency`, for NestJS on Express. Unlike middleware, it runs after Nest's guards, so they check repeats too.
 *
 * @example
 * export const Idempotent = UseInterceptors(idempotencyInterceptor({ ledger, scope: userOf }));
 */
export function idempotencyInterceptor<Req extends IncomingMessage = IncomingMessage>(
  options: Omit<IdempotencyOptions<Req>, 'transaction'>,
) {
  const guard = idempotency(options);
  return {
    intercept<Result>(context: ExecutionContext, route: { handle(): Result }): Promise<Result> {
      const http = context.switchToHttp();
      const [req, res] = [http.getRequest() as Req, http.getResponse() as ServerResponse];
      if (typeof res?.writeHead !== 'function') {
        throw new InvalidInput('This interceptor needs NestJS on Express. On Fastify, use idempotentFastify().');
      }
      // Where the guard answers by itself, this never settles, so that Nest sends no second reply.
      return new Promise((resolve, reject) => {
        guard(req, res, (error) => (error ? reject(error) : resolve(route.handle()))).catch(reject);
      });
    },
  };
}
