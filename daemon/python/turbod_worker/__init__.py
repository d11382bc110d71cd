"""The part of turbod that runs in the user's interpreter. Standard library only, Python 3.8 and later.

Every process here is a zygote or a worker. A zygote (a base or a template) has one thread, never
changes once it is warm, and only forks. A worker runs calls.

    warm/       zygotes: what they import ahead of their calls, and when that stays exact
    call/       one call, from the caller's surroundings to the module's exit
    resident/   workers that run many calls, and what they put back in between
    adapters/   keep one collection's logins in a resident worker
    shared/     the import recorder, file stamps and the cache's format: a link to the hook's package

The modules beside this file serve all of them. core holds every private name of ansible-core.
Adapters are promised events, event_loop and payload.

boot.py hides this package once it is loaded, so all of its own imports stand at the top of their files.
"""
