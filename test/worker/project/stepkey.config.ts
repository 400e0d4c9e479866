import { defineConfig } from 'stepkey/config';
import { gateway, served } from '../support';

/** A receiver that has every effect, and names it after the scope. */
const provider = gateway.provide(({ scope }) => ({ lookup: () => [{ id: `found for ${scope}` }] }));

export default defineConfig({ steps: { pay: served('pay') }, services: [provider] });
