import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Settings } from '@sendwell/core/settings';
import type { Tracer } from '@sendwell/core/tracing';
import type { Broker } from '@sendwell/queue/broker';
import type { Log } from '@sendwell/runtime/log';
import type { Store } from '@sendwell/store/db/store';

/** What the deliverer's parts share. */
export interface DelivererContext {
  settings: Settings;
  log: Log;
  /** Undefined unless spans are exported. */
  tracer: Tracer | undefined;
  store: Store;
  broker: Broker;
  /** Acts on what a committed write has made possible: at once for due work, and through Redis for later work. */
  notify: (wakeups: Wakeups) => void;
}
