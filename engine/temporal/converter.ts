import type { DataConverter, PayloadCodec } from '@temporalio/common';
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
  if (!codecs?.length || dataConverter?.payloadCodecs?.length) return dataConverter;
  return { ...dataConverter, payloadCodecs: [...codecs] as PayloadCodec[] };
}
