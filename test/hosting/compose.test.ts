import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';

const [example, compose] = ['.env.example', 'docker-compose.yml'].map((file) => readFileSync(file, 'utf8'));
const offered = [...example.matchAll(/^(?:# )?([A-Z_]+)=/gm)].map(([, name]) => name);
const OF_COMPOSE_ITSELF = ['POSTGRES_PASSWORD', 'REDIS_PASSWORD', 'SENDWELL_PUBLISH'];

test('.env.example offers exactly the variables that the Compose file reads', () => {
  const read = [...compose.matchAll(/\$\{(\w+)/g)].map(([, name]) => name);
  expect(new Set(read)).toEqual(new Set(offered));
});

test.each(['api', 'deliverer'])('the %s is passed every setting that is offered', (service) => {
  const { environment } = load(compose).services[service]['<<'];
  const settings = offered.filter((name) => !OF_COMPOSE_ITSELF.includes(name));
  expect(settings).toContain('SENDWELL_PUBLIC_URL');
  expect(settings.filter((name) => !environment[name]?.startsWith(`\${${name}:`))).toEqual([]);
});
