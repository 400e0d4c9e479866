/** Serves the web console for operators. */
export { consoleHandler, type ConsoleOptions } from '../console/handler';
export type { Authorize, Person } from '../console/person';
export { serveConsole, type ServedConsole, type ServeOptions } from '../console/serve';
