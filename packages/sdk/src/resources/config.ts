import type { CallOptions } from '../transport.ts';
import type { ApplyInput, ApplyResult } from '../types/config.ts';
import { Resource } from './resource.ts';

export class Configuration extends Resource {
  /** Makes the project match `input.config`, and gives each difference. A repeat changes nothing. */
  apply(input: ApplyInput, options?: CallOptions): Promise<ApplyResult> {
    return this.long({ method: 'POST', path: '/apply', repeat: 'harmless', json: input }, options);
  }
}
