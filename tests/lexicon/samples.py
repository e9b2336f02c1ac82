"""Small networks in several formats."""

from lexweave.lexicon.formats import wordnet_files

LMF_DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "WN-LMF-1.1.dtd">
<LexicalResource><Lexicon id="x" language="es">
<LexicalEntry id="e1"><Lemma writtenForm="car" partOfSpeech="n"/>
  <Sense id="s1" synset="y1"/></LexicalEntry>
<LexicalEntry id="e2"><Lemma writtenForm="auto" partOfSpeech="n"/>
  <Sense id="s2" synset="y1"/></LexicalEntry>
<LexicalEntry id="e3"><Lemma writtenForm="café" partOfSpeech="n"/>
  <Sense id="s3" synset="y2"/></LexicalEntry>
<LexicalEntry id="e4"><Lemma writtenForm="bar" partOfSpeech="n"/>
  <Sense id="s4" synset="y2"/></LexicalEntry>
<Synset id="y1" partOfSpeech="n"><SynsetRelation relType="hypernym" target="gone"/></Synset>
<Synset id="y2" partOfSpeech="n"><Definition>a place</Definition></Synset>
</Lexicon></LexicalResource>"""


CONCEPT_TABLE = """concept,label,language,parent,relation
ex:tool,tool,en,,
ex:tool,Werkzeug,de,,
ex:drill,Power Drill,en-GB,ex:tool,
ex:drill,drill,,,
ex:drill,Bohrer,de,ex:bit,related
ex:bit,bit,en,ex:tool,broader
"""


SKOS_TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<ex:all> a skos:ConceptScheme ; skos:prefLabel "Everything"@en .
<ex:tool> skos:prefLabel "tool"@en, "Werkzeug"@de ; skos:narrower <ex:bit> .
<ex:drill> skos:prefLabel "Power Drill"@en-GB, "Bohrer"@de ; skos:altLabel "drill" ;
    skos:broader <ex:tool> ; skos:related <ex:bit> ; skos:exactMatch <http://example.org/else> .
<ex:bit> skos:prefLabel "bit"@en .
"""


#: Three synsets, of which two are each other's hypernym.
TINY_DATABASE = dict.fromkeys(wordnet_files.REQUIRED_FILES, "") | {
    "data.noun": "  1 A licence\n"
    "00000001 05 n 01 hen 0 001 @ 00000002 n 0000 | a bird\n"
    "00000002 05 n 01 egg 0 001 @ 00000001 n 0000 | what a hen lays\n"
    "00000003 05 n 01 chick 0 001 @ 00000001 n 0000 | a young hen\n",
    "index.noun": "chick n 1 1 @ 1 0 00000003\negg n 1 1 @ 1 0 00000002\n"
    "hen n 1 1 @ 1 0 00000001\n",
}
