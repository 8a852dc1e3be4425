#define VERSION "as submitted"
