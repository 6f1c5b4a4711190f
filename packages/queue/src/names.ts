export const QUEUES = {
  /** Work that is due now. One job covers all that a write accepted. */
  due: 'due',
  /** One delayed job for each delivery that waits for its time or for a retry. */
  timers: 'timers',
  /** The ticks of job schedulers. */
  schedules: 'schedules',
} as const;
