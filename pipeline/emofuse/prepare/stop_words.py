"""Function words of English and Bangla. Negations are not among them, because they turn an emotion round."""

ENGLISH = """
a an the this that these those some any each every either both such other another
i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers
herself it its itself they them their theirs themselves who whom whose which
am is are was were be been being have has had having do does did doing will would shall should can could may might
i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's
they're they've they'd they'll that's there's let's
and or but if because as while than then so though although whether until
of at by for with about between into onto through during before after above below to from in on over under upon
here there also
"""
BANGLA = """
আমি আমার আমাকে আমায় আমরা আমাদের তুমি তোমার তোমাকে তোমায় তোমরা তোমাদের আপনি আপনার আপনাকে আপনারা আপনাদের
সে তার তাকে তারা তাদের তিনি তাঁর তাঁকে তাঁরা তাঁদের ও ওর ওকে ওরা ওদের এ এর একে এরা এদের
এই ওই ঐ সেই এটা এটি ওটা সেটা সেটি তা যে যা যার যাকে যারা যাদের যিনি নিজে নিজের
এক একটা একটি একজন টা টি কোন কোনো কিছু সব সকল প্রতি
এবং আর বা অথবা কিংবা কিন্তু তবে তাই যদি কারণ তাহলে সুতরাং যেন তো
থেকে হতে জন্য দিয়ে দ্বারা সাথে সঙ্গে মধ্যে কাছে উপর ওপর দিকে পরে আগে পর্যন্ত মতো মত নিয়ে
এখানে সেখানে ওখানে যেখানে এখন তখন যখন
হয় হবে হল হলো হয়ে হয়েছে হচ্ছে আছে আছি ছিল ছিলো ছিলাম করে করা করতে করি করেন করেছে
"""
