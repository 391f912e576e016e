// The parts of one camera's view. Each paints itself from the draft.

import "./commands.js";
import "./gestures.js";
import "./learning.js";
import "./live.js";
import "./overlay.js";
import "./preview.js";
import "./rule-form.js";
import "./saving.js";
import "./shape-form.js";
