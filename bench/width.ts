import { suiteOf } from './harness.ts';
import { endpoints, flowKeys, hosts, keys, projects, queues } from './width/speed.ts';
import { restart, timers, waiting } from './width/waiting.ts';

export default suiteOf({ queues, 'flow-keys': flowKeys, keys, hosts, endpoints, projects, waiting, timers, restart });
