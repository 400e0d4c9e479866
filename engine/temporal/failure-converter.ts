// Codecs see only payloads, and a failure's message and stack are none. This moves them into one.
// It is bundled into the workflows' sandbox too.
import { DefaultFailureConverter } from '@temporalio/common';

export const failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });
