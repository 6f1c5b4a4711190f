import type { CallOptions, CreateOptions } from '../transport.ts';
import type { AlertSettings, AlertSettingsInput, SentAlert } from '../types/alerts.ts';
import { Resource } from './resource.ts';

export class Alerts extends Resource {
  /** Where alerts go, and how the latest ones fared. Throws `NotFoundError` if no URL is set. */
  async get(options?: CallOptions): Promise<AlertSettings> {
    return this.read('/alerts', options);
  }

  async set(input: AlertSettingsInput, options?: CallOptions): Promise<AlertSettings> {
    return this.put('/alerts', input, options);
  }

  async delete(options?: CallOptions): Promise<{ deleted: true }> {
    return this.remove('/alerts', options);
  }

  /** Resolves once a sample alert is stored. `deliveries.get` tells whether it arrived. */
  async test(options?: CreateOptions): Promise<SentAlert> {
    return this.post('/alerts/test', 'key', {}, options);
  }
}
