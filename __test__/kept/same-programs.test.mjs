// The behaviour tests again, with every session in a background host.
import { defaults } from '../support/server.mjs';

defaults.kept = true;
await import('../terminal/states.test.mjs');
await import('../terminal/programs.test.mjs');
await import('../delivery/slow-shell.test.mjs');
