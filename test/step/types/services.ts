// Compiled, never run: each marked line must be an error, and no other.
import { defineService, defineStep } from 'stepkey/step';
import { z } from 'zod';

const mailer = defineService<{ send(to: string): Promise<string> }>('mailer');

export const mail = defineStep({
  name: 'mail',
  input: z.string(),
  output: z.string(),
  services: { mailer },
  kind: 'unkeyed',
  run: (to, { services }) => services.mailer.send(to),
  lookup: async (to, { services }) => [await services.mailer.send(to)],
  settle: '1s',
  undo: {
    kind: 'transaction',
    // @ts-expect-error It did not declare this one.
    run: ({ input }, { services }) => services.printer.send(input),
  },
});

export const undeclared = defineStep({
  name: 'undeclared',
  input: z.string(),
  kind: 'read',
  // @ts-expect-error A step that declares no services has none.
  run: (_, { services }) => void services,
});

export const provided = [
  mailer.provide(async ({ scope }) => ({ send: async (to) => scope + to })),
  // @ts-expect-error It is not a mailer.
  mailer.provide(() => 'mailer'),
];
