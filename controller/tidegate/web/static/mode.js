// Whether a team shares this page. The shared server sends its own version of this file.

export const IS_SHARED = false;
