/** Declares the settings in `stepkey.config.ts`. */
export { type Config, defineConfig } from '../config/define';
