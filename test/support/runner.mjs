import { pathToFileURL } from 'node:url';
import circus from 'jest-circus/runner';
import { register } from 'tsx/esm/api';

process.setSourceMapsEnabled(true);
register();

// Jest's formatter knows the source maps of only those files that Jest has loaded, so Node's takes its place. Jest would
// hide the frames that Node calls anonymous.
const nodeFormatter = Error.prepareStackTrace;
const formatStack = (error, frames) => nodeFormatter(error, frames).replaceAll(/at <anonymous> \((.*)\)/g, 'at $1');

/**
 * Jest's own runner, except that Node imports the test file. Jest would load the product and its libraries afresh for
 * each file, and V8 would compile and optimise them again, which costs more than most files' tests do.
 */
export default function run(globalConfig, config, environment, runtime, ...rest) {
  runtime.unstable_importModule = (path) => {
    Object.assign(globalThis, runtime.requireModuleOrMock(path, '@jest/globals'));
    Error.prepareStackTrace = formatStack;
    return import(pathToFileURL(path).href);
  };
  return circus.default(globalConfig, config, environment, runtime, ...rest);
}
