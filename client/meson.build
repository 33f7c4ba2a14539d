client_tools = {} # name: {'sources': ..., 'dependencies': ...}
