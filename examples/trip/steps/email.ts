import { call } from 'stepkey/http';
import { defineStep, Rejected } from 'stepkey/step';
import { z } from 'zod';
import { settings } from '../../../activities/providers/settings';

export const emailItinerary = defineStep({
  name: 'emailItinerary',
  input: z.object({ to: z.email(), tripId: z.string(), items: z.array(z.string()) }),
  kind: 'keyed',
  keyWindow: '24h',
  // Once the customer has been told, a cancel is refused. One booking can still be reversed.
  undo: 'irreversible',

  async run({ to, tripId, items }, { key, signal }) {
    const { EMAIL_URL, EMAIL_TOKEN } = settings('EMAIL_URL', 'EMAIL_TOKEN');
    await call(new URL('/emails', EMAIL_URL), {
      headers: { authorization: `Bearer ${EMAIL_TOKEN}` },
      json: { from: 'trips@example.com', to, subject: `Your trip ${tripId}`, text: items.join('\n') },
      key,
      signal,
      classify: ({ status }) =>
        status === 422 ? new Rejected('The email service refused the email', { code: 'invalid_email' }) : undefined,
    });
  },
});
