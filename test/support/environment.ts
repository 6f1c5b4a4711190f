import { constants, createContext } from 'node:vm';
import { ModernFakeTimers } from '@jest/fake-timers';
import { TestEnvironment } from 'jest-environment-node';
import { ModuleMocker } from 'jest-mock';

/** Copies a property when it is first read, because reading some of Node's globals loads a module or warns. */
function copyLazily(from, to, key) {
  const { enumerable } = Object.getOwnPropertyDescriptor(from, key);
  const set = (value) => Object.defineProperty(to, key, { value, enumerable, writable: true, configurable: true });
  Object.defineProperty(to, key, { get: () => set(from[key])[key], set, enumerable, configurable: true });
}

/**
 * Jest's Node environment with an ordinary global object. In Jest's own, each use of a global such as `Object` or
 * `Promise` passes through a proxy, which V8 cannot optimise.
 */
export default class Environment extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    const global = createContext(constants.DONT_CONTEXTIFY);
    for (const key of Reflect.ownKeys(this.global)) {
      if (!(key in global)) copyLazily(this.global, global, key);
    }
    // Node's modules return these, so `instanceof` needs Node's own classes.
    Object.assign(global, { global, ArrayBuffer, Uint8Array });
    // Before Node 24, a new context lacks these symbols.
    global.Symbol.dispose ??= Symbol.dispose;
    global.Symbol.asyncDispose ??= Symbol.asyncDispose;
    global.Error.stackTraceLimit = this.global.Error.stackTraceLimit;
    this.context = this.global = global;
    this.moduleMocker = new ModuleMocker(global);
    this.fakeTimersModern = new ModernFakeTimers({ config: config.projectConfig, global });
  }
}
