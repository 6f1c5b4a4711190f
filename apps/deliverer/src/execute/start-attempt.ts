import type { Claim } from '@sendwell/core/delivery/claim';
import type { Observation } from '../dispatch/destination.ts';
import type { Dispatcher, Running } from '../dispatch/dispatcher.ts';
import type { CircuitSync } from '../maintenance/circuit-sync.ts';
import type { Executor } from './executor.ts';

interface Parts {
  dispatcher: Dispatcher;
  executor: Executor;
  circuits: CircuitSync;
  onError: (error: unknown) => void;
}

const isLastRetry = ({ attempts_made, max_attempts }: Claim) => attempts_made > 0 && attempts_made + 1 >= max_attempts;

/**
 * Hands a claim to the executor. Deliverers read each other's circuits only once a second, and quick retries could all be
 * spent in that time. So a circuit is stored as soon as it opens, and a last retry first asks whether one has.
 */
export function startAttempt(
  { dispatcher, executor, circuits, onError }: Parts,
  running: Running<Claim>,
): Promise<void> {
  const { claim, reservation } = running;
  const { circuit } = reservation.lane.destination;

  function observe(observation: Observation): number | undefined {
    const wasOpen = circuit.isOpen;
    const pauseMs = dispatcher.observe(running, observation, performance.now());
    if (circuit.isOpen && !wasOpen) circuits.reportNow().catch(onError);
    return pauseMs;
  }

  const isProbe = reservation.purpose === 'probe' || reservation.purpose === 'explore';
  const deliver = () => executor.deliver(claim, { isProbe, observe });
  if (reservation.purpose !== 'work' || !isLastRetry(claim)) return deliver();
  return circuits
    .readNow()
    .catch(onError)
    .then(() => (circuit.isOpen ? executor.conclude(claim, { type: 'handed-back' }) : deliver()));
}
