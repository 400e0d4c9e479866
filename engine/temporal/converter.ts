import type { DataConverter, PayloadCodec } from '@temporalio/common';
import { checkCodecs, type CodecOptions } from '../ledger/codecs';

/** The ledger's `codecs` cover the history too, unless the converter has its own. */
export function historyConverter({
  codecs,
  dataConverter,
}: Pick<CodecOptions, 'codecs'> & { dataConverter?: DataConverter | undefined }): DataConverter | undefined {
  checkCodecs(codecs);
  if (!codecs?.length || dataConverter?.payloadCodecs?.length) return dataConverter;
  return { ...dataConverter, payloadCodecs: [...codecs] as PayloadCodec[] };
}
