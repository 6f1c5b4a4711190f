import { runInNewContext } from 'node:vm';
import { ModernFakeTimers } from '@jest/fake-timers';
import { TestEnvironment } from 'jest-environment-node';
import { ModuleMocker } from 'jest-mock';

const CLASSES = runInNewContext('Object.getOwnPropertyNames(globalThis)').filter((name) => /^[A-Z]/.test(name));

/** Only Jest itself runs in the sandbox (see runner.mjs), so its matchers, spies and timers must work on what is outside. */
export default class Environment extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    for (const name of CLASSES) if (typeof globalThis[name] === 'function') this.global[name] = globalThis[name];
    this.moduleMocker = new ModuleMocker(globalThis);
    this.fakeTimersModern = new ModernFakeTimers({ config: config.projectConfig, global: globalThis });
  }
}
