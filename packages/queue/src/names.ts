export const QUEUES = {
  /** Work that is due now. One job covers all that a write accepted. */
  due: 'due',
  /** Delayed jobs for work that waits for its time or for a retry. A burst shares a few. */
  timers: 'timers',
  /** The ticks of job schedulers. */
  schedules: 'schedules',
} as const;
