import { join } from 'node:path';
import { defineService, defineStep } from 'stepkey/step';
import { z } from 'zod';
import { bundleOf } from '../support/bundle';

export const workflowsPath = join(__dirname, 'workflows.ts');

export const workflowBundle = () => bundleOf(workflowsPath);

/** The world, with a note of who reached it. */
export const gateway = defineService('gateway');

/** A provider of `gateway` that adds `<place> <scope> <what> <subject>` to `visits`. */
export const gatewayAt = (place, world, visits) =>
  gateway.provide(({ scope }) => ({
    request: (subject, key) => (visits.push(`${place} ${scope} send ${subject}`), world.request(subject, { key })),
    lookup: (subject, key) => (visits.push(`${place} ${scope} lookup ${subject}`), world.lookup(subject, key)),
  }));

/** A step that can reach the world only through its service. */
export function served(name, options = {}) {
  const retry = { maximumAttempts: 2, initialInterval: '20ms' };
  const code = (subject) => ({
    kind: 'unkeyed',
    timeout: '2s',
    settle: '100ms',
    run: (argument, { key, services }) => services.gateway.request(subject(argument), key),
    lookup: (argument, { key, services }) => services.gateway.lookup(subject(argument), key),
  });
  return defineStep({
    name,
    input: z.object({ id: z.string() }),
    output: z.object({ id: z.string() }),
    services: { gateway },
    retry,
    ...code(({ id }) => `${id} ${name}`),
    undo: { ...code(({ input }) => `${input.id} ${name}.undo`), retry },
    ...options,
  });
}

/** What was visited for one saga, without its key. */
export const visitsOf = (visits, id) =>
  visits.filter((one) => one.includes(` ${id} `)).map((one) => one.replace(` ${id}`, ''));
