import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import { checkCodecs, type Codec } from '../core/codec';

/** The ledger's `codecs` cover the history too, unless the converter has its own. */
export function historyConverter({
  codecs,
  dataConverter,
}: {
  codecs?: readonly Codec[] | undefined;
  dataConverter?: DataConverter | undefined;
}): DataConverter | undefined {
  checkCodecs(codecs);
  const chosen = dataConverter?.payloadCodecs?.length
    ? dataConverter.payloadCodecs
    : (codecs as PayloadCodec[] | undefined);
  return chosen?.length ? { ...dataConverter, payloadCodecs: chosen.map(givenBytes) } : dataConverter;
}

/**
 * Empty bytes come back from Temporal as an empty array, whatever the SDK's types say. A codec that hands that to a
 * cipher throws. `undefined` has such bytes, and so has an activity's heartbeat, whose every retry would then fail.
 */
function givenBytes(codec: PayloadCodec): PayloadCodec {
  const mend = (payload: Payload): Payload =>
    Array.isArray(payload.data) ? { ...payload, data: Buffer.from(payload.data) } : payload;
  return {
    encode: (payloads, context) => codec.encode(payloads.map(mend), context),
    decode: (payloads, context) => codec.decode(payloads.map(mend), context),
  };
}
