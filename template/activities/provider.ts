import { defineReceiver } from 'stepkey/step';

// All your processes keep to these limits together. While the provider is down, its steps wait and spend no attempts.
export const provider = defineReceiver({ name: 'provider', rate: { limit: 50, per: '1s' }, concurrency: 20 });
