// The three agents, and what points each at the mock model with updates and telemetry off.
import fs from 'node:fs';
import path from 'node:path';
import { root, scratch } from '../lib/client.mjs';

export const PACKAGES = ['@openai/codex@0.177.4', '@google/gemini-cli@0.72.0', 'opencode-ai@1.19.5'];
export const installed = path.join(root, '.cache', 'agents');
export const project = path.join(scratch, 'project');

const bin = (/** @type {string} */ name) => path.join(installed, 'node_modules', '.bin', name);

/** @type {(file: string, content: string | object) => void} */
function write(file, content) {
  fs.mkdirSync(path.dirname(path.join(scratch, file)), { recursive: true });
  fs.writeFileSync(path.join(scratch, file), typeof content === 'string' ? content : JSON.stringify(content));
}

/** Each writes its settings, and returns its command. `ready` is on its first screen. @type {Record<string, { ready: string, command(url: string): string }>} */
export const AGENTS = {
  Codex: {
    ready: 'mock-model',
    command(url) {
      const lines = [
        'model = "mock-model"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false',
        'approval_policy = "on-request"\nsandbox_mode = "read-only"',
        '[analytics]\nenabled = false\n[features]\ndaemon_auto_start = false',
        `[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nenv_key = "MOCK_KEY"`,
        `[projects."${project}"]\ntrust_level = "trusted"`,
      ];
      write('.codex/config.toml', lines.join('\n'));
      return `MOCK_KEY=made-up ${bin('codex')}`;
    },
  },
  'Gemini CLI': {
    ready: 'Type your message',
    command(url) {
      write('.gemini/settings.json', {
        security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
      });
      return `GEMINI_API_KEY=made-up GOOGLE_GEMINI_BASE_URL=${url} ${bin('gemini')} --model mock-model`;
    },
  },
  opencode: {
    ready: 'Ask anything',
    command(url) {
      write('.config/opencode/opencode.json', {
        model: 'mock/mock-model',
        autoupdate: false,
        share: 'disabled',
        permission: { bash: 'ask' },
        provider: { mock: { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${url}/v1`, apiKey: 'made-up' }, models: { 'mock-model': {} } } },
      });
      const off = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'SHARE'];
      return `${off.map((it) => `OPENCODE_DISABLE_${it}=1`).join(' ')} ${path.join(installed, 'node_modules', `opencode-linux-${process.arch}`, 'bin', 'opencode')}`;
    },
  },
};
