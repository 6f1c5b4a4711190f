import { Sendwell } from '@sendwell/sdk/index';
import { startImportService } from './service.ts';

const { url } = await startImportService(new Sendwell(), console.log);
console.log(`Start an import with: printf 'a\\nb\\n' | curl ${url}/imports --data-binary @-`);
