import config from '../encrypted/stepkey.config';

export default { ...config, dataConverter: undefined, codecs: config.dataConverter.payloadCodecs };
