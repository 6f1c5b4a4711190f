import type { AlertDefinitions } from '@sendwell/core/alerts/definition';
import type { DeliveryFactory } from '@sendwell/core/delivery/factory';
import type { Delivery } from '@sendwell/core/delivery/model';
import type { Policy } from '@sendwell/core/delivery/policy';
import type { Keyring } from '@sendwell/core/keyring';
import type { Directory } from '@sendwell/core/requests/directory';
import type { ProjectSecrets } from '@sendwell/core/signing';
import type { Clock } from '@sendwell/core/time';
import type { Database } from './sql.ts';

export interface Store {
  db: Database;
  clock: Clock;
  keyring: Keyring;
  factory: DeliveryFactory;
  installationId: string;
  policyFor: (delivery: Pick<Delivery, 'kind' | 'endpoint_id'>) => Policy;
  directory: Directory;
  alerts: AlertDefinitions;
  /** Those of a new project, with the add-ons' own. */
  newSecrets: () => ProjectSecrets;
  close(): Promise<void>;
}
